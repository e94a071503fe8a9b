"""Run by the Python that has GNU Radio: prints its best time for so many samples."""

import sys
import time

from gnuradio import blocks, gr
from gnuradio import filter as filters


def seconds(samples: int, rate: float, factor: int, shift: float) -> float:
    # Flat to 0.3 of the output rate and 60 dB down from 0.7, with as few taps as that takes.
    taps = filters.firdes.low_pass_2(1, rate, rate / factor / 2, 0.4 * rate / factor, 60)
    graph = gr.top_block()
    graph.connect(
        blocks.null_source(gr.sizeof_gr_complex),
        blocks.head(gr.sizeof_gr_complex, samples),
        filters.freq_xlating_fir_filter_ccf(factor, taps, shift, rate),
        blocks.null_sink(gr.sizeof_gr_complex),
    )
    began = time.perf_counter()
    graph.run()
    return time.perf_counter() - began


if __name__ == "__main__":
    samples, rate, factor, shift = map(int, sys.argv[1:])
    print(min(seconds(samples, rate, factor, shift) for _ in range(5)))
