# A node in a container. See docs/operating.md.
ARG BUILDER=rust:1.95-bookworm
ARG BASE=debian:bookworm-slim

FROM $BUILDER AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package bundlefabric

FROM $BASE
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl git \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/bundlefabric bundlefabric \
 && install --directory --owner bundlefabric --group bundlefabric --mode 700 /var/lib/bundlefabric
COPY --from=build /source/target/release/bundlefabric /usr/local/bin/

USER 10001:10001
ENV BUNDLEFABRIC_HOME=/var/lib/bundlefabric HOME=/var/lib/bundlefabric
WORKDIR /var/lib/bundlefabric
# A published port does not reach the container's loopback. Not `init`, which would put one key
# into every container of this image.
RUN echo 'api: 0.0.0.0:7420' > config.yaml
VOLUME /var/lib/bundlefabric
EXPOSE 7420/tcp 7421/tcp 7421/udp
HEALTHCHECK --interval=30s --timeout=5s \
  CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:7420/health"]
ENTRYPOINT ["bundlefabric"]
CMD ["serve"]
