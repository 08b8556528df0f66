/** An agent's Markdown as elements. HTML in it stays text, and an image is named but never loaded. */

import "./markdown.css";
import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";

const MAX_DEPTH = 24;
/** The lexer takes quadratic time on some text, so longer text is shown as it is. */
const MAX_LENGTH = 40_000;

export function Markdown({ text }: { text: string }) {
  const content = useMemo(() => {
    try {
      return text.length > MAX_LENGTH ? <p>{text}</p> : all(Lexer.lex(text), 0);
    } catch {
      // Deep nesting overflows the lexer's stack.
      return <p>{text}</p>;
    }
  }, [text]);
  return <div class="markdown">{content}</div>;
}

function all(tokens: Token[], depth: number): ComponentChildren {
  return tokens.map((token) => (depth > MAX_DEPTH ? token.raw : one(token as MarkedToken, depth + 1)));
}

function one(token: MarkedToken, depth: number): ComponentChildren {
  const inner = "tokens" in token && token.tokens && all(token.tokens, depth);
  switch (token.type) {
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      return <h3 data-depth={token.depth}>{inner}</h3>;
    case "blockquote":
      return <blockquote>{inner}</blockquote>;
    case "list": {
      const items = all(token.items, depth);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "list_item":
      return <li>{inner}</li>;
    case "table":
      return table(token, depth);
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{inner}</strong>;
    case "em":
      return <em>{inner}</em>;
    case "del":
      return <s>{inner}</s>;
    case "link":
      return /^https?:\/\//i.test(token.href) ? anchor(token.href, inner) : token.raw;
    case "image":
      return <code title="Images are not loaded">{token.raw}</code>;
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "space":
    case "def":
      return null;
    case "escape":
      return token.text;
    case "text":
      return inner || token.raw.replace(/&#?\w+;/g, decoded);
    case "html":
      return token.block ? <p>{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

/** An entity for a control character stays as it is written, since the server has escaped all others. */
function decoded(entity: string): string {
  const character = decodeHTMLStrict(entity);
  return /[\p{Cc}\p{Bidi_Control}]/u.test(character) ? entity : character;
}

function anchor(href: string, text: ComponentChildren) {
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {text}
    </a>
  );
}

function table({ header, rows }: Tokens.Table, depth: number) {
  const row = (cells: Tokens.TableCell[], Cell: "th" | "td") => (
    <tr>
      {cells.map((cell) => (
        <Cell style={{ textAlign: cell.align }}>{all(cell.tokens, depth)}</Cell>
      ))}
    </tr>
  );
  return (
    <table>
      <thead>{row(header, "th")}</thead>
      <tbody>{rows.map((cells) => row(cells, "td"))}</tbody>
    </table>
  );
}
