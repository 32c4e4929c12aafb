"""Takes mail from a mail server over LMTP (RFC 2033), and hands it to Kafka."""
