export function Progress({
  label,
  done,
  total,
  detail,
}: {
  label: string;
  done: number;
  total: number;
  detail: string;
}) {
  return (
    <div class="progress">
      <strong>{label}</strong>
      <span class="muted">{detail}</span>
      <progress aria-label={label} value={done} max={Math.max(total, 1)} />
    </div>
  );
}
