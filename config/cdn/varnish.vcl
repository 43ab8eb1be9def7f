# Varnish in front of edges that have `edgelink_cdn varnish`. It needs the varnish-modules package.
vcl 4.1;

import directors;
import std;
import xkey;

# Your edges. List each in vcl_init too.
backend edge1 { .host = "127.0.0.1:8080"; .connect_timeout = 1s; .first_byte_timeout = 3s; }
backend edge2 { .host = "127.0.0.1:8090"; .connect_timeout = 1s; .first_byte_timeout = 3s; }

# The machines that run `edgelink serve`.
acl purgers {
    "127.0.0.1";
    "::1";
}

sub vcl_init {
    new edges = directors.round_robin();
    edges.add_backend(edge1);
    edges.add_backend(edge2);
}

sub vcl_recv {
    if (req.method == "PURGE") {
        # Varnish has added the peer to X-Forwarded-For. A second address means that a proxy, such
        # as a TLS terminator on this machine, is speaking for someone else.
        if (client.ip !~ purgers || req.http.X-Forwarded-For ~ ",") {
            return (synth(403));
        }
        if (!req.http.Xkey-Purge) {
            return (synth(400));
        }
        set req.http.Edgelink-Purged = xkey.purge(req.http.Xkey-Purge);
        return (synth(200));
    }
    set req.backend_hint = edges.backend();
    # No answer depends on a cookie, and one would make Varnish bypass its cache.
    unset req.http.Cookie;
    # Varnish fetches with GET, which the edge would count as a click.
    unset req.http.Edgelink-Refresh;
    if (req.method == "HEAD") {
        set req.http.Edgelink-Refresh = "1";
    }
}

sub vcl_synth {
    if (req.method == "PURGE" && resp.status == 200) {
        set resp.http.Edgelink-Purged = req.http.Edgelink-Purged;
    }
}

sub vcl_backend_fetch {
    # The visitor behind a background refresh got a hit, so the edge must not count a click too.
    # Nor may it count a retry: the edge whose reply was lost may have counted it already.
    if (bereq.is_bgfetch || bereq.retries > 0) {
        set bereq.http.Edgelink-Refresh = "1";
    }
}

sub vcl_backend_response {
    # An error must not displace the stale redirect.
    if (bereq.is_bgfetch && (beresp.status >= 500 || beresp.status == 429)) {
        return (abandon);
    }
    # Varnish does not cache a 308 by itself.
    if (beresp.status == 308 && beresp.http.Cache-Control ~ "s-maxage=\d") {
        set beresp.ttl =
            std.duration(regsub(beresp.http.Cache-Control, ".*s-maxage=(\d+).*", "\1s"), 0s);
    }
    # The default grace would serve a link for 10 s past its expiry.
    set beresp.grace = 0s;
    if (beresp.http.Cache-Control ~ "stale-while-revalidate=\d") {
        set beresp.grace = std.duration(
            regsub(beresp.http.Cache-Control, ".*stale-while-revalidate=(\d+).*", "\1s"), 0s);
    }
}

sub vcl_backend_error {
    if (bereq.retries < 3 && (bereq.method == "GET" || bereq.method == "HEAD")) {
        return (retry);
    }
    if (bereq.is_bgfetch) {
        return (abandon);
    }
    set beresp.http.Cache-Control = "no-store";
}

sub vcl_deliver {
    unset resp.http.xkey;
}
