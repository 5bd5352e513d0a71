"""Random chains of groups and quantiles, with windows and other steps between them."""

import numpy as np
from program_lines import is_labelled
from program_model import Refused
from window_programs import WindowWriter


class GroupWriter(WindowWriter):
    def labels(self, x):
        """Of coordinates, so that no rounding moves a position to another group."""
        dim, other = self.dim(x), self.dim(x)
        place = f"(X[{dim!r}] * 4).astype(int)"
        if x.sizes[dim] * x.sizes[other] > 30_000:
            other = dim
        if x.sizes[dim] > 30_000:
            raise Refused("too many labels for a small budget")
        width = int(np.ptp(x[dim].values) * 4 / self.pick(2, 7, 40)) + 1
        labels = self.pick(
            f"{place} // {width}",
            f"{place} % {self.pick(3, 7, 61)}",
            f"({place} // {width} % 3).where({place} % 11 > 0)",
            f"({place} // {width} + (X[{other!r}] * 4).astype(int)) % {self.pick(3, 50)}",
        )
        return f"({labels}).rename('g{self.dice.randrange(1000)}')"

    def quantiles(self):
        return self.pick(0, 0.1, 0.5, 0.999, [0.25, 1.0], [0.3, 0.31, 0.9])

    def grouped(self, x):
        groups = f"X.groupby({self.labels(x)})"
        statistic = self.word("sum mean mean std min max count median median")
        skipna = self.pick("", "", "skipna=False") if statistic != "count" else ""
        blocks = {d: self.pick(2, 3, 10) for d in (self.dim(x), self.dim(x))}
        return self.pick(
            *[f"{groups}.{statistic}({skipna})"] * 3,
            f"{groups}.{statistic}(...)",
            f"{groups}.quantile({self.quantiles()})",
            f"{groups} - {groups}.{statistic}()",
            f"X.coarsen({blocks}, {self.word('trim pad')!r}).{statistic}()",
            f"X.median({self.dim(x)!r}, skipna={self.chance(0.7)})",
            f"X.quantile({self.quantiles()}, {self.pick(self.dim(x), None)!r})",
        )

    def window(self, x):
        if self.chance(0.2):
            return super().window(x)
        if is_labelled(x):
            return self.grouped(x)
        axes, nan = self.axes(x), self.pick("", "nan")
        return self.pick(
            f"np.{nan}median(X, {axes}, keepdims={self.chance(0.5)})",
            f"X - np.{nan}median(X, {axes}, keepdims=True)",
            f"np.{nan}quantile(X, {self.quantiles()}, {axes})",
            f"xr.DataArray(X, dims={['t', 'z', 'lat', 'lon', 'm'][: x.ndim]})",
        )
