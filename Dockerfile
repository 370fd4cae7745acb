# Two images: the server, which is the default, and with --target runner, a runner.
ARG GO_IMAGE=golang:1.26
# Any image with apt-get that has what your jobs need.
ARG RUNNER_IMAGE=debian:stable-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/pleasetest ./cmd/pleasetest \
    && mkdir /out/data /out/tmp

FROM ${RUNNER_IMAGE} AS runner
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap build-essential ca-certificates git nftables slirp4netns \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --no-create-home --home-dir /tmp runner
COPY --from=build /out/pleasetest /usr/local/bin/pleasetest
USER 65532
ENTRYPOINT ["pleasetest"]
CMD ["runner"]

FROM scratch AS server
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/pleasetest /pleasetest
COPY --from=build --chown=65532:65532 /out/data /data
COPY --from=build --chown=65532:65532 /out/tmp /tmp
USER 65532:65532
# The default database and the logs lie in the working directory.
WORKDIR /data
VOLUME /data
ENV PLEASETEST_LISTEN=:8080 \
    PLEASETEST_CONFIG=/etc/pleasetest/pleasetest.yaml
EXPOSE 8080
ENTRYPOINT ["/pleasetest"]
CMD ["serve"]
