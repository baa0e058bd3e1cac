# deploy/backup with the two programs that it needs. pg_dump must not be older than the server.
FROM postgres:18.6
COPY --from=rclone/rclone:1.73.3 /usr/local/bin/rclone /usr/local/bin/
COPY --from=rclone/rclone:1.73.3 /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY deploy/backup /usr/local/bin/
USER postgres
ENTRYPOINT ["backup"]
