const PATHS = {
  agent: "M4 5h16v11H10l-4 4v-4H4z",
  alert: "M12 5v9M12 19v.01",
  attach: "M19 11l-7 7a4.5 4.5 0 01-6.5-6.5L13 4a3 3 0 014.5 4.5L10 16a1.5 1.5 0 01-2-2l6.5-6.5",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  compare: "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  hop: "M3 12a3 3 0 106 0 3 3 0 10-6 0M15 12a3 3 0 106 0 3 3 0 10-6 0M9 12h6",
  list: "M9 6h11M9 12h11M9 18h11M4.5 6v.01M4.5 12v.01M4.5 18v.01",
  live: "M3 12h4l3-7 4 14 3-7h4",
  lock: "M6 11h12v9H6zM9 11V8a3 3 0 016 0v3",
  menu: "M4 7h16M4 12h16M4 17h16",
  minus: "M6 12h12",
  pause: "M9 6v12M15 6v12",
  play: "M8 5.5v13l11-6.5z",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7zM8.7 8.7h6.6v6.6H8.7zM10.4 10.4h3.2v3.2h-3.2zM11 12h2",
  theme: "M20 14.5A8.5 8.5 0 019.5 4 8.5 8.5 0 1020 14.5z",
  tool: "M13 3L5 13.5h6L10 21l9-11h-6z",
  user: "M8 8a4 4 0 108 0 4 4 0 10-8 0M5 20a7 6 0 0114 0",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface ButtonProps {
  icon: IconName;
  label: string;
  onClick: () => void;
  class?: string;
  /** Unlike a disabled button, it keeps the focus. */
  isInactive?: boolean;
}

export function IconButton({ icon, label, onClick, class: look = "ghost", isInactive }: ButtonProps) {
  return (
    <button
      type="button"
      class={`square ${look}`}
      aria-label={label}
      title={label}
      aria-disabled={isInactive}
      onClick={isInactive ? undefined : onClick}
    >
      <Icon name={icon} />
    </button>
  );
}
