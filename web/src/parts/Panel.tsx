import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

export function Panel({ title, note, tools, class: own = "", children }: Props) {
  return (
    <section class={`panel ${own}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="note">{note}</span>
        {tools}
      </header>
      {children}
    </section>
  );
}
