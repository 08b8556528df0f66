/** Says which call first said the selected word of an answer, and leads there. */

import { link } from "../route";
import type { AnswerPiece, WordQuery, WordSource } from "../types";
import { useLoaded } from "../useLoaded";
import type { Focus } from "./focus";

/** How many characters on each side of the word are sent. */
const CONTEXT_LENGTH = 120;

/** The text around a character of one piece. Undefined if the piece has no word. */
export function textAround(pieces: AnswerPiece[], index: number, offset: number): WordQuery | undefined {
  const piece = pieces[index]?.text ?? "";
  const firstLetter = piece.search(/[\p{L}\p{N}]/u);
  if (firstLetter < 0) return undefined;
  const at = Math.max(firstLetter, Math.min(offset, piece.length - 1));
  const joined = (some: AnswerPiece[]) => some.map(({ text }) => text).join("");
  return {
    before: (joined(pieces.slice(0, index)) + piece.slice(0, at)).slice(-CONTEXT_LENGTH),
    after: (piece.slice(at) + joined(pieces.slice(index + 1))).slice(0, CONTEXT_LENGTH),
  };
}

export function WordOrigin({ focus, around }: { focus: Focus; around?: WordQuery }) {
  return (
    <div class="word-origin" role="status">
      {around ? (
        <Found path={focus.path("word", around)} />
      ) : (
        "Select a word to see which call first said it."
      )}
    </div>
  );
}

function Found({ path }: { path: string }) {
  const { value: source, trouble } = useLoaded<WordSource | null>(path);
  if (!source) return trouble?.message;
  const { word, run, service, outcome, wrote_it_itself, passage, event } = source;
  const itself = wrote_it_itself && " No recorded call that it made has the word in this context.";
  if (passage === null) {
    return (
      <>
        <q>{word}</q> {wrote_it_itself ? `was written by ${service} itself.` : "was first said in this call."}
        {itself}
      </>
    );
  }
  return (
    <>
      <q>{word}</q> was first said by{" "}
      <a href={event === null ? link("run", run) : link("run", run, event)}>
        {service} ({outcome})
      </a>
      , in <q>{passage}</q>.{itself}
    </>
  );
}
