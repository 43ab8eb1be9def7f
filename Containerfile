# The two images, which docs/guides/containers.md describes:
#   docker build -f Containerfile --target edge -t edgelink-edge .
#   docker build -f Containerfile --target service -t edgelink-service .

ARG BASE=debian:trixie-slim

FROM $BASE AS build
WORKDIR /src
# The scripts come first, so that a change to the source does not install the compiler again.
COPY scripts scripts
RUN scripts/install-packages build package
COPY . .
RUN scripts/package

# To use packages that are already built, pass --build-context packages=build/packages.
FROM scratch AS packages
COPY --from=build /src/build/packages/*.deb /

FROM $BASE AS edge
RUN --mount=type=bind,from=packages,target=/mnt \
    apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
      /mnt/libnginx-mod-http-edgelink_*.deb nginx ca-certificates gettext-base libmaxminddb0 \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
# A volume that is mounted here for the state takes this folder's owner.
RUN install -d -o 65534 -g 65534 /var/lib/edgelink
COPY config/containers/edge.conf /etc/edgelink/
COPY config/containers/start-edge /usr/local/bin/
ENV EDGELINK_ZONE=64m EDGELINK_KNOWN_CODES=16m EDGELINK_WORKERS=2
# Kubernetes can tell that a user is not root only from a number.
USER 65534:65534
EXPOSE 8080 9113
# On SIGTERM, the usual signal, NGINX would drop the requests in hand.
STOPSIGNAL SIGQUIT
ENTRYPOINT ["start-edge"]

FROM $BASE AS service
RUN --mount=type=bind,from=packages,target=/mnt \
    apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
      /mnt/edgelink_*.deb tini \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
COPY config/containers/start-service /usr/local/bin/
ENV EDGELINK_LISTEN=0.0.0.0:8081
USER 65534:65534
EXPOSE 8081
STOPSIGNAL SIGTERM
# A container's first process ignores any signal that it has no handler for. With tini in that
# place, a command such as `migrate` can be interrupted.
ENTRYPOINT ["tini", "-s", "--", "start-service"]
CMD ["serve"]
