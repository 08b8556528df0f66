/** Lays out one section of a comparison. */

import { grouped } from "../format";
import { Finding } from "../run/Findings";
import { textLength, Axis, Legend, Plot } from "../run/Plot";
import type { Cell, Edit, SectionBody, SectionView, Strip } from "../types";

export function Section({ section: { title, is_detail, body, left_out } }: { section: SectionView }) {
  return (
    <details class={`panel of-${body.kind}`} open={!is_detail} aria-label={title} data-detail={is_detail}>
      <summary>
        <h2>{title}</h2>
      </summary>
      <div class="body">
        {laidOut(body)}
        {left_out > 0 && <p class="remark">and {grouped(left_out)} more, which a2alab compare -v shows</p>}
      </div>
    </details>
  );
}

function laidOut(body: SectionBody) {
  switch (body.kind) {
    case "table":
      return <Table header={body.header} rows={body.rows} />;
    case "quote":
      return body.text;
    case "words":
    case "steps":
      return body.edits.map(edited);
    case "findings":
      return body.findings.map((finding) => <Finding finding={finding} isOpen />);
    case "strips":
      return <Plots strips={body.strips} />;
  }
}

function edited({ change, text }: Edit) {
  const Tag = ({ kept: "span", removed: "del", added: "ins" } as const)[change];
  return <Tag>{text}</Tag>;
}

function Table({ header, rows }: { header: string[]; rows: Cell[][] }) {
  return (
    <table>
      <thead>
        <tr>
          {header.map((name, column) => (
            <th class={rows[0]?.[column]?.kind}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {row.map(({ text, tone, kind }) => (
              <td class={`${tone} ${kind}`}>{text}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Plots({ strips }: { strips: Strip[] }) {
  const timed = strips.filter(({ is_timed }) => is_timed);
  const length = Math.max(...timed.map((strip) => strip.length));
  const height = Math.max(...timed.map(textLength));
  return (
    <>
      {strips.map((strip, index) => (
        <div class={`side-${"AB".charAt(index)}`}>
          <span class="letter">{"AB".charAt(index)}</span>
          {strip.is_timed ? (
            <Plot strip={strip} length={length} height={height} />
          ) : (
            <small>has no times</small>
          )}
        </div>
      ))}
      {timed[0] && <Axis strip={timed[0]} length={length} />}
      <Legend strips={timed} />
    </>
  );
}
