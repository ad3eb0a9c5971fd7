"""Bottleneck-aware and capability-aware feedback (the paper's BEF and CEF, 3.5 and A.5).

After each cycle, a probe set of questions is answered. The results decide how the next cycle's training is shared
between the two policies, and among the kinds of question.
"""
