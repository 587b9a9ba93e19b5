import { DynamicBorder, getSelectListTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Container, type SelectItem, SelectList, Text } from "@earendil-works/pi-tui";

const MAX_VISIBLE_ITEMS = 12;

/** Creates a titled `SelectList`. Unlike Pi's selection dialog, it scrolls. */
export function createPicker(
  title: string,
  items: SelectItem[],
  initialValue: string | undefined,
  theme: Theme,
  onDone: (value?: string) => void,
): Component {
  const list = new SelectList(items, MAX_VISIBLE_ITEMS, getSelectListTheme(), {
    minPrimaryColumnWidth: 12,
    maxPrimaryColumnWidth: 48,
  });
  list.setSelectedIndex(
    Math.max(
      0,
      items.findIndex(({ value }) => value === initialValue),
    ),
  );
  // The list cuts descriptions on a narrow terminal, so the selected one is repeated in full.
  const description = new Text("", 1, 0);
  list.onSelectionChange = (item) => description.setText(theme.fg("muted", item.description ?? ""));
  const initialItem = list.getSelectedItem();
  if (initialItem) list.onSelectionChange(initialItem);
  list.onSelect = ({ value }) => onDone(value);
  list.onCancel = () => onDone();
  const container = new Container();
  const border = new DynamicBorder((line) => theme.fg("border", line));
  const hint = new Text(theme.fg("dim", "↑↓ move  enter choose  escape close"), 1, 0);
  for (const child of [border, new Text(theme.bold(title), 1, 0), list, description, hint, border])
    container.addChild(child);
  return Object.assign(container, { capturesViewportInput: true, handleInput: (key: string) => list.handleInput(key) });
}
