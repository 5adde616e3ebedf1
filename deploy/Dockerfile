# From the repository's root: docker build -f deploy/Dockerfile -t brasa .

FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /brasa ./cmd/brasa

# Nodes run their users' binaries, which may need the C library, and Pipe needs a shell.
FROM debian:13-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /brasa /usr/local/bin/
RUN install -d -o 65532 -g 65532 /var/lib/brasa
USER 65532:65532
ENV HOME=/tmp
EXPOSE 7411 7511 7611 7711
ENTRYPOINT ["brasa"]
CMD ["node", "--listen", ":7411", "--dir", "/var/lib/brasa"]
