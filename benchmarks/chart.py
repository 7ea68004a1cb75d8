"""The README's chart, drawn from the figures of one run."""

from pathlib import Path

_rows: list[tuple[str, float, float]] = []


def record(title: str, ours: float, theirs: float) -> None:
    _rows.append((title, ours, theirs))


def draw(path: Path) -> None:
    shapes = []
    for row, (title, *values) in enumerate(_rows):
        top = 24 + 80 * row
        shapes.append(f'<text x="12" y="{top}" font-weight="bold">{title}</text>')
        bars = zip(["fetchward", "Celery + httpx + trafilatura"], values, ["#1a7f64", "#9aa0a6"], strict=True)
        for line, (name, value, colour) in enumerate(bars):
            y, width = top + 8 + 22 * line, round(380 * value / max(values))
            shapes.append(f'<text x="12" y="{y + 14}">{name}</text>')
            shapes.append(f'<rect x="200" y="{y}" width="{width}" height="18" fill="{colour}"/>')
            shapes.append(f'<text x="{206 + width}" y="{y + 14}">{value:.0f}</text>')
    frame = f'width="640" height="{80 * len(_rows) + 8}" font-family="sans-serif" font-size="13"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', '<rect width="100%" height="100%" fill="white"/>']
    path.write_text("\n".join([*lines, *shapes, "</svg>\n"]))
