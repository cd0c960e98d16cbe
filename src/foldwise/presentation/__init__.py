"""Show results as text, HTML, LaTeX, data and plots, without computing any statistic.

`descriptions` turns a result into one `Description`. Every output is rendered from that, so no two
can disagree.
"""
