"""The pure Python linear learner in smaller steps."""

from mutants.base.scalar_arithmetic import dot
from mutants.base.scalar_booster import ScalarBooster


class ScalarLinearBooster(ScalarBooster):
    """Selects the column and fits its slope in separate methods. Column 0 is the intercept."""

    def fit_linear(self, rows, u, w):
        bases = self.build_basis_functions(rows, w)
        xs = [[basis(row) for row in rows] for basis in bases]
        usable = [j for j, x in enumerate(xs) if self.compute_sum_of_squares(x, w)]
        if not usable:
            raise ZeroDivisionError
        j = self.select_column([(self.compute_column_gain(j, xs[j], u, w), j) for j in usable])
        slope = self.compute_slope(j, xs[j], u, w)
        return self.build_linear_model(j, bases[j], slope, u, w)

    def get_raw_column(self, j):
        return [row[j - 1] if j else 1.0 for row in self.rows]

    def compute_column_gain(self, j, x, u, w):
        return self.compute_linear_gain(dot(w, u, x), self.compute_sum_of_squares(x, w))

    def select_column(self, candidates):
        return self.select_best(candidates)[1]

    def compute_slope(self, j, x, u, w):
        return dot(w, u, x) / self.compute_sum_of_squares(x, w)

    def build_linear_model(self, j, basis, slope, u, w):
        return lambda row: slope * basis(row)

    def fit_about_center(self, center, j, u, w):
        x = [value - center for value in self.get_raw_column(j)]
        slope = dot(w, u, x) / self.compute_sum_of_squares(x, w)
        return lambda row: slope * (row[j - 1] - center)
