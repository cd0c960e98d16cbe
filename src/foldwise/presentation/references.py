"""The works that methods paragraphs cite."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    """A publication. As a string it is its citation, such as "Holm 1979"."""

    authors: tuple[str, ...]
    year: int
    title: str
    venue: str

    def __str__(self) -> str:
        many = len(self.authors) > 2
        return f"{self.authors[0] + ' et al.' if many else ' and '.join(self.authors)} {self.year}"

    @property
    def entry(self) -> str:
        """Its line in a list of references."""
        stop = "" if self.title.endswith("?") else "."
        return f"{', '.join(self.authors)} ({self.year}). {self.title}{stop} {self.venue}."


_ALL: list[Reference] = []
_JASA = "Journal of the American Statistical Association"
_JMLR = "Journal of Machine Learning Research"


def cited_in(paragraph: str) -> list[str]:
    """Return the entries of the works that `paragraph` cites, in alphabetical order."""
    return sorted(work.entry for work in _ALL if str(work) in paragraph)


def _work(authors: str, year: int, title: str, venue: str) -> Reference:
    _ALL.append(Reference(tuple(authors.split(", ")), year, title, venue))
    return _ALL[-1]


ALPAYDIN = _work(
    "Alpaydin",
    1999,
    "Combined 5x2 cv F test for comparing supervised classification learning algorithms",
    "Neural Computation",
)
BENAVOLI_BAYES = _work(
    "Benavoli, Corani, Demšar, Zaffalon",
    2017,
    "Time for a change: a tutorial for comparing multiple classifiers through Bayesian analysis",
    _JMLR,
)
BENAVOLI_RANKS = _work(
    "Benavoli, Corani, Mangili",
    2016,
    "Should we really use post-hoc tests based on mean-ranks?",
    _JMLR,
)
BENJAMINI = _work(
    "Benjamini, Hochberg",
    1995,
    "Controlling the false discovery rate: a practical and powerful approach to multiple testing",
    "Journal of the Royal Statistical Society, Series B",
)
BOUCKAERT = _work(
    "Bouckaert",
    2003,
    "Choosing between two learning algorithms based on calibrated tests",
    "International Conference on Machine Learning",
)
BOUCKAERT_FRANK = _work(
    "Bouckaert, Frank",
    2004,
    "Evaluating the replicability of significance tests for comparing learning algorithms",
    "Pacific-Asia Conference on Knowledge Discovery and Data Mining",
)
COCHRAN = _work("Cochran", 1950, "The comparison of percentages in matched samples", "Biometrika")
DELONG = _work(
    "DeLong, DeLong, Clarke-Pearson",
    1988,
    "Comparing the areas under two or more correlated receiver operating characteristic curves: "
    "a nonparametric approach",
    "Biometrics",
)
DEMSAR = _work(
    "Demšar", 2006, "Statistical comparisons of classifiers over multiple data sets", _JMLR
)
DIETTERICH = _work(
    "Dietterich",
    1998,
    "Approximate statistical tests for comparing supervised classification learning algorithms",
    "Neural Computation",
)
DUNN = _work("Dunn", 1961, "Multiple comparisons among means", _JASA)
FAGERLAND = _work(
    "Fagerland, Lydersen, Laake",
    2013,
    "The McNemar test for binary matched-pairs data: mid-p and asymptotic are better than exact "
    "conditional",
    "BMC Medical Research Methodology",
)
FRIEDMAN = _work(
    "Friedman",
    1937,
    "The use of ranks to avoid the assumption of normality implicit in the analysis of variance",
    _JASA,
)
HOCHBERG = _work(
    "Hochberg",
    1988,
    "A sharper Bonferroni procedure for multiple tests of significance",
    "Biometrika",
)
HOLM = _work(
    "Holm",
    1979,
    "A simple sequentially rejective multiple test procedure",
    "Scandinavian Journal of Statistics",
)
IMAN = _work(
    "Iman, Davenport",
    1980,
    "Approximations of the critical region of the Friedman statistic",
    "Communications in Statistics - Theory and Methods",
)
MCNEMAR = _work(
    "McNemar",
    1947,
    "Note on the sampling error of the difference between correlated proportions or percentages",
    "Psychometrika",
)
NADEAU = _work("Nadeau, Bengio", 2003, "Inference for the generalization error", "Machine Learning")
NEMENYI = _work(
    "Nemenyi", 1963, "Distribution-free multiple comparisons", "PhD thesis, Princeton University"
)
SCHUIRMANN = _work(
    "Schuirmann",
    1987,
    "A comparison of the two one-sided tests procedure and the power approach for assessing the "
    "equivalence of average bioavailability",
    "Journal of Pharmacokinetics and Biopharmaceutics",
)
SHAFFER = _work("Shaffer", 1986, "Modified sequentially rejective multiple test procedures", _JASA)
TANGO = _work(
    "Tango",
    1998,
    "Equivalence test and confidence interval for the difference in proportions for the "
    "paired-sample design",
    "Statistics in Medicine",
)
WILCOXON = _work(
    "Wilcoxon", 1945, "Individual comparisons by ranking methods", "Biometrics Bulletin"
)
WILSON = _work(
    "Wilson", 1927, "Probable inference, the law of succession, and statistical inference", _JASA
)
