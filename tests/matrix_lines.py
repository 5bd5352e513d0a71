"""Random lines with matrix products and np.linalg, among those of the other families."""

import numpy as np
from program_lines import Writer, is_labelled


class MatrixWriter(Writer):
    def factor(self, rows, columns):
        """A matrix of that shape with no pattern that could hide a wrong position."""
        count = rows * columns
        values = self.pick(
            f"np.sin(np.arange({count}))",
            f"(np.arange({count}) * 7 % 11 - 4)",
            f"(np.arange({count}) * 5 % 13).astype('i2')",
        )
        return self.pick(
            f"{values}.reshape({rows}, {columns})", f"{values}.reshape({columns}, {rows}).T"
        )

    def width(self, x, length):
        """That the other side of a product along `length` may have."""
        most = max(1, self.most // max(length, x.size // length))
        return min(most, self.pick(1, 2, 3, 7, 70, 600))

    def by_position(self, x):
        last, rows = x.shape[-1], x.shape[-min(2, x.ndim)]
        right, left = self.factor(last, self.width(x, last)), self.factor(self.width(x, rows), rows)
        steps = [f"X @ {right}", f"{left} @ X", f"np.dot(X, {right})", f"X @ np.arange({last})"]
        if x.size // rows * self.width(x, rows) <= self.most:
            steps.append(f"np.dot({self.factor(2, rows)}, X)")
        if x.ndim > 1 and x.size // last * rows <= self.most:
            steps += ["X @ X.swapaxes(-1, -2)", f"X @ (X + {self.number()}).swapaxes(-1, -2)"]
        if x.ndim > 1 and x.size // rows * last <= self.most:
            steps += ["np.matmul(X.swapaxes(-1, -2), X)", "X[..., ::-1].swapaxes(-1, -2) @ X"]
        if x.ndim > 1 and rows <= 40 and np.isfinite(x).all():
            square = f"(X @ X.swapaxes(-1, -2) / {last} + 999 * np.eye({rows}))"
            steps += [f"np.linalg.solve({square}, X)", f"np.linalg.eigvalsh({square})"]
        return self.pick(*steps)

    def by_name(self, x):
        dims = [x.dims[a] for a in self.axes(x)]
        first, other = self.dim(x), self.dim(x)
        cut = f"X.isel({first}=0, drop=True), X.isel({other}=-1, drop=True)"
        return self.pick(
            f"X @ {self.partner(x)}", f"xr.dot({cut})", f"xr.dot({cut}, dim={dims[:1]!r})",
            f"xr.dot({cut}, dim={dims!r})",
        )  # fmt: skip

    def product(self, x):
        if not is_labelled(x):
            return self.by_position(x)
        return self.pick(self.by_name(x), self.by_position(x).replace("X", "X.values"))
