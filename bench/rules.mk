# `make bench` compares warpsim's speed with GPGPU-Sim's: see bench/README.md.
.PHONY: bench
bench: all
	@python3 bench/bench.py --build $(BUILD) $(BENCH_FLAGS)
