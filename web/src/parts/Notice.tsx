/** What stands in for content: nothing yet, or what went wrong. */

import type { ComponentChildren } from "preact";
import type { Trouble } from "../types";
import { Icon, type IconName } from "./Icon";

export function Empty(props: {
  icon?: IconName;
  title: string;
  tone?: string;
  children?: ComponentChildren;
}) {
  return (
    <div class={`empty ${props.tone ?? "quiet"}`}>
      {props.icon && <Icon name={props.icon} />}
      <strong>{props.title}</strong>
      {props.children && <div>{props.children}</div>}
    </div>
  );
}

export function TroubleNote({ trouble, children }: { trouble: Trouble; children?: ComponentChildren }) {
  return (
    <div class="trouble bad" role="alert">
      <p>
        <strong>{trouble.message}</strong>
        <span>{trouble.help}</span>
      </p>
      {children}
    </div>
  );
}
