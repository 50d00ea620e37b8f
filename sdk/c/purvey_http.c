#include <stdio.h>
#include <string.h>

#include "purvey_call.h"

enum { READ_SIZE = 1 << 16 };

static const char *explain(const wasi_http_types_error_code_t *code) {
    if (code->tag == WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_DENIED) {
        return "the plugin's allow.http does not grant this request";
    }
    if (code->tag <= WASI_HTTP_TYPES_ERROR_CODE_DESTINATION_IP_UNROUTABLE) {
        return "the host is unknown or unreachable";
    }
    if (code->tag <= WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_LIMIT_REACHED) {
        return "the connection was refused, broke off or timed out";
    }
    if (code->tag <= WASI_HTTP_TYPES_ERROR_CODE_TLS_ALERT_RECEIVED)
        return "the TLS handshake failed";
    return "the upstream gave no valid reply";
}

// Each of these steps returns NULL, or else what went wrong.

static const char *prepare(purvey_call *call, const char *url, const char *const *headers,
                           wasi_http_types_own_outgoing_request_t *request) {
    bool is_secure = strncmp(url, "https://", strlen("https://")) == 0;
    if (!is_secure && strncmp(url, "http://", strlen("http://")) != 0) {
        return "the URL must start with http:// or https://";
    }
    wasi_http_types_scheme_t scheme = {is_secure ? WASI_HTTP_TYPES_SCHEME_HTTPS
                                                 : WASI_HTTP_TYPES_SCHEME_HTTP};
    const char *host = strstr(url, "//") + 2, *rest = host + strcspn(host, "/?#");
    guest_string_t authority = {(uint8_t *)host, rest - host};
    // From one byte early, which leaves room for the slash that a URL may leave out.
    char *path = purvey_c_string(call, rest - 1, strcspn(rest, "#") + 1);
    *path = '/';
    guest_string_t target = purvey_view(*rest == '/' ? path + 1 : path);

    wasi_http_types_list_tuple2_field_name_field_value_t entries = {0};
    for (; headers && *headers; headers += 2) {
        *PURVEY_APPEND(entries) = (wasi_http_types_tuple2_field_name_field_value_t){
            purvey_view(headers[0]), {(uint8_t *)headers[1], strlen(headers[1])}};
    }
    purvey_lend(call, entries.ptr, free);
    wasi_http_types_own_fields_t fields;
    wasi_http_types_header_error_t ignored;
    if (!wasi_http_types_static_fields_from_list(&entries, &fields, &ignored)) {
        return "a header is malformed or forbidden";
    }

    *request = wasi_http_types_constructor_outgoing_request(fields);
    wasi_http_types_borrow_outgoing_request_t self =
        wasi_http_types_borrow_outgoing_request(*request);
    if (wasi_http_types_method_outgoing_request_set_scheme(self, &scheme) &&
        wasi_http_types_method_outgoing_request_set_authority(self, &authority) &&
        wasi_http_types_method_outgoing_request_set_path_with_query(self, &target)) {
        return NULL;
    }
    wasi_http_types_outgoing_request_drop_own(*request);
    return "the URL is malformed";
}

static const char *send(wasi_http_types_own_outgoing_request_t request,
                        wasi_http_types_own_incoming_response_t *incoming) {
    wasi_http_types_own_future_incoming_response_t pending;
    wasi_http_types_error_code_t code;
    if (!wasi_http_outgoing_handler_handle(request, NULL, &pending, &code)) return explain(&code);

    wasi_http_types_borrow_future_incoming_response_t self =
        wasi_http_types_borrow_future_incoming_response(pending);
    wasi_io_poll_own_pollable_t ready =
        wasi_http_types_method_future_incoming_response_subscribe(self);
    wasi_io_poll_method_pollable_block(wasi_io_poll_borrow_pollable(ready));
    wasi_io_poll_pollable_drop_own(ready);
    // Once it is ready, the first `get` holds the outcome.
    wasi_http_types_result_result_own_incoming_response_error_code_void_t taken;
    wasi_http_types_method_future_incoming_response_get(self, &taken);
    wasi_http_types_future_incoming_response_drop_own(pending);
    if (taken.val.ok.is_err) return explain(&taken.val.ok.val.err);
    *incoming = taken.val.ok.val.ok;
    return NULL;
}

static const char **headers_of(purvey_call *call, wasi_http_types_borrow_incoming_response_t self) {
    wasi_http_types_own_fields_t fields = wasi_http_types_method_incoming_response_headers(self);
    wasi_http_types_list_tuple2_field_name_field_value_t entries;
    wasi_http_types_method_fields_entries(wasi_http_types_borrow_fields(fields), &entries);
    wasi_http_types_fields_drop_own(fields);
    const char **headers = purvey_resize(NULL, (2 * entries.len + 1) * sizeof *headers);
    for (size_t i = 0; i < entries.len; i++) {
        headers[2 * i] = purvey_c_string(call, entries.ptr[i].f0.ptr, entries.ptr[i].f0.len);
        headers[2 * i + 1] = purvey_c_string(call, entries.ptr[i].f1.ptr, entries.ptr[i].f1.len);
    }
    headers[2 * entries.len] = NULL;
    wasi_http_types_list_tuple2_field_name_field_value_free(&entries);
    return purvey_lend(call, headers, free);
}

static const char *read_body(purvey_call *call, wasi_http_types_borrow_incoming_response_t self,
                             purvey_response *response) {
    wasi_http_types_own_incoming_body_t body;
    wasi_io_streams_own_input_stream_t stream;
    wasi_http_types_method_incoming_response_consume(self, &body);
    wasi_http_types_method_incoming_body_stream(wasi_http_types_borrow_incoming_body(body),
                                                &stream);

    FILE *whole = open_memstream(&response->body, &response->size);
    if (!whole) abort();
    guest_list_u8_t chunk;
    wasi_io_streams_stream_error_t end;
    while (wasi_io_streams_method_input_stream_blocking_read(
        wasi_io_streams_borrow_input_stream(stream), READ_SIZE, &chunk, &end)) {
        if (fwrite(chunk.ptr, 1, chunk.len, whole) < chunk.len) abort();
        guest_list_u8_free(&chunk);
    }
    if (fclose(whole) != 0) abort();
    purvey_lend(call, response->body, free);
    wasi_io_streams_input_stream_drop_own(stream);
    wasi_http_types_incoming_body_drop_own(body);
    if (end.tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED) return NULL;
    wasi_io_error_error_drop_own(end.val.last_operation_failed);
    return "the reply broke off";
}

static const char *receive(purvey_call *call, wasi_http_types_own_incoming_response_t incoming,
                           purvey_response *response) {
    wasi_http_types_borrow_incoming_response_t self =
        wasi_http_types_borrow_incoming_response(incoming);
    response->status = wasi_http_types_method_incoming_response_status(self);
    response->headers = headers_of(call, self);
    const char *problem = read_body(call, self, response);
    wasi_http_types_incoming_response_drop_own(incoming);
    return problem;
}

const purvey_response *purvey_get(purvey_call *call, const char *url, const char *const *headers) {
    purvey_response *response = purvey_lend(call, purvey_resize(NULL, sizeof *response), free);
    wasi_http_types_own_outgoing_request_t request;
    wasi_http_types_own_incoming_response_t incoming;
    const char *problem = prepare(call, url, headers, &request);
    if (!problem) problem = send(request, &incoming);
    if (!problem) problem = receive(call, incoming, response);
    if (!problem) return response;
    // The query may hold a secret.
    purvey_fail(call, "GET %.*s: %s", (int)strcspn(url, "?"), url, problem);
    return NULL;
}

const char *purvey_header(const purvey_response *response, const char *lower_case_name) {
    for (const char **header = response->headers; *header; header += 2) {
        if (strcmp(header[0], lower_case_name) == 0) return header[1];
    }
    return NULL;
}
