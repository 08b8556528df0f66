/** Light or dark. The system decides until the user has. */

const KEY = "a2alab-theme";
const { style } = document.documentElement;

style.colorScheme = localStorage.getItem(KEY) ?? "";

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (style.colorScheme || system) === "dark" ? "light" : "dark";
  style.colorScheme = next === system ? "" : next;
  localStorage.setItem(KEY, style.colorScheme);
}
