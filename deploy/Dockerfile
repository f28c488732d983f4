# From the repository's root:  docker build -f deploy/Dockerfile --build-arg VERSION=v0.1.0 -t allot:0.1.0 .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/allot-scheduler/allot/internal/version.release=$VERSION" \
    -o /out/ ./cmd/allot ./cmd/allot-k8s

FROM scratch
# For LDAP over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
ENV PATH=/usr/local/bin
USER 65532:65532
CMD ["allot", "--help"]
