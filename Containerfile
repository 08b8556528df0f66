# The image for `a2alab load job`: docker build -f Containerfile -t IMAGE .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release -p a2alab

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/a2alab /usr/local/bin/
# By number, so that Kubernetes can tell that it is not root.
USER 65534:65534
ENTRYPOINT ["a2alab"]
