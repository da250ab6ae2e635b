// The first click of two may move the controls, relabel one, or open a dialog. The second must not press what came.
let first: { control: Element | null; label?: string | null } | undefined;

export function ignoreStrayClick(event: MouseEvent): void {
  const control = (event.target as Element).closest("a, button");
  if (event.detail < 2) first = { control, label: control?.textContent };
  if (!control || (control === first?.control && control.textContent === first.label)) return;
  event.preventDefault();
  event.stopPropagation();
}
