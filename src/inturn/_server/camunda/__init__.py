"""What Camunda's job API means, whether `zeebe` serves it over gRPC or `http.rest` as JSON."""
