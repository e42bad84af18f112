# warpsim with a CUDA compiler, for docs/tutorial.md. docs/install.md says how to run it.
FROM debian:bookworm-slim
WORKDIR /opt/warpsim
COPY . .
RUN scripts/quickstart
RUN bash -ec 'source scripts/setup.sh; need_packages gdb'
CMD ["bash"]
