import { Icon, type IconName } from "./Icon";

export function Chips({ icon, names }: { icon: IconName; names: string[] }) {
  return (
    names.length > 0 && (
      <div class="chips">
        {names.map((name) => (
          <span class="chip">
            <Icon name={icon} /> <span class="cut">{name}</span>
          </span>
        ))}
      </div>
    )
  );
}
