interface Props<T> {
  label: string;
  options: readonly T[];
  chosen: T;
  onChoose: (option: T) => void;
}

export function Tabs<T extends string>({ label, options, chosen, onChoose }: Props<T>) {
  return (
    <div class="tabs" role="group" aria-label={label}>
      {options.map((option) => (
        <button key={option} aria-pressed={option === chosen} onClick={() => onChoose(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}
