// Charts the context size at each request as SVG.
import { getMaxSize, type Series } from "../src/replay/report.ts";
import { formatTokens } from "../src/util/text.ts";

const COLORS = ["#8c959f", "#bf8700", "#0969da"];
const WIDTH = 760;
const HEIGHT = 280;
const LEFT = 56;
const TOP = 36;
const BOTTOM = 244;
const GRID_TOKENS = 100_000;

export function renderSvgChart(series: Series[]): string {
  const axisMax = Math.ceil(getMaxSize(series) / GRID_TOKENS) * GRID_TOKENS;
  const toY = (size: number): number => Math.round(BOTTOM - (size / axisMax) * (BOTTOM - TOP));
  const renderLabel = (x: number, y: number, text: string, attributes = ""): string =>
    `<text x="${x}" y="${y}" ${attributes}>${text}</text>`;
  const grid = Array.from({ length: axisMax / GRID_TOKENS + 1 }, (_, index) => index * GRID_TOKENS).flatMap((size) => [
    `<path d="M${LEFT} ${toY(size)}H${WIDTH - 16}" stroke="#d8dee4"/>`,
    renderLabel(LEFT - 8, toY(size) + 4, formatTokens(size), 'text-anchor="end"'),
  ]);
  const lines = series.flatMap(({ name, contextSizes }, index) => {
    const points = contextSizes.map(
      (size, step) => `${(LEFT + (step / contextSizes.length) * (WIDTH - 16 - LEFT)).toFixed(1)},${toY(size)}`,
    );
    return [
      `<polyline points="${points.join(" ")}" fill="none" stroke="${COLORS[index]}" stroke-width="2"/>`,
      renderLabel(LEFT + index * 180, 20, `■ ${name}`, `fill="${COLORS[index]}"`),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13" fill="#57606a">`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    ...grid,
    ...lines,
    renderLabel(
      WIDTH / 2,
      HEIGHT - 12,
      `Tokens in each of ${series[0]!.contextSizes.length} requests`,
      'text-anchor="middle"',
    ),
    "</svg>\n",
  ].join("\n");
}
