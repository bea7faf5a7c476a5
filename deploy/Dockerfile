# The server and the command line, with nothing else. From the top of a clone:
#   docker build -f deploy/Dockerfile -t heddle .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o /out/heddle ./cmd/heddle \
 && echo 'heddle:x:65532:65532::/var/lib/heddle:' > /out/passwd \
 && mkdir -p /out/lib/heddle

FROM scratch
COPY --from=build /out/heddle /usr/local/bin/heddle
# The admin credential is named after the server's account.
COPY --from=build /out/passwd /etc/passwd
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/lib /var/lib
COPY LICENSE /LICENSE
USER 65532:65532
# So that 'docker exec NAME heddle queues' finds the admin credential.
ENV HEDDLE_CREDENTIALS=/var/lib/heddle
VOLUME /var/lib/heddle
EXPOSE 8032 8088
ENTRYPOINT ["/usr/local/bin/heddle"]
CMD ["server", "--state-dir", "/var/lib/heddle", "--listen", "0.0.0.0:8032", "--http", "0.0.0.0:8088"]
