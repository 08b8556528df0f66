/** Calls the server, with the token that the launch address brought. */

import type { Trouble } from "./types";

const TOKEN_KEY = "a2alab-token";

export class Refusal extends Error implements Trouble {
  constructor(
    message: string,
    readonly help: string,
    readonly status?: number,
  ) {
    super(message);
  }

  static of(error: unknown): Refusal {
    return error instanceof Refusal ? error : new Refusal(String(error), "try again");
  }
}

/** Moves a token out of the address bar, where it would be copied along. Says whether there was one. */
export function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname);
  return true;
}

export function withQuery(path: string, query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString()}`;
}

async function call(method: string, path: string, body?: object): Promise<Response> {
  const headers = new Headers({ authorization: `Bearer ${localStorage.getItem(TOKEN_KEY) ?? ""}` });
  if (body && !(body instanceof Blob)) headers.set("content-type", "application/json");
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method, headers, body: sent }).catch(() => {
    throw new Refusal("a2alab does not answer", "start it again, and open the address that it prints");
  });
  if (response.ok) return response;
  const isWorded = response.status === 422 && response.headers.get("content-type") === "application/json";
  const { message, help } = isWorded
    ? ((await response.json()) as Trouble)
    : { message: await response.text(), help: "reload the page" };
  throw new Refusal(message, help, response.status);
}

export async function get<T>(path: string): Promise<T> {
  return (await (await call("GET", path)).json()) as T;
}

export async function post<T = null>(path: string, body?: object): Promise<T> {
  return (await (await call("POST", path, body)).json()) as T;
}

export async function remove(path: string): Promise<void> {
  await call("DELETE", path);
}

export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await call("GET", path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
