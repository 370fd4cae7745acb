# The server's image. It has no shell and no git, so a runner needs an image of
# its own: copy /pleasetest from this one into the image that your jobs need.
ARG GO_IMAGE=golang:1.26

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/pleasetest ./cmd/pleasetest \
    && mkdir /out/data /out/tmp

FROM scratch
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
