package purvey

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"

	handler "purvey/wit/imports/wasi_http_outgoing_handler"
	http "purvey/wit/imports/wasi_http_types"
	streams "purvey/wit/imports/wasi_io_streams"
	"purvey/wit/types"
)

// Response is an upstream's whole reply, whatever its status.
type Response struct {
	Status int
	// Headers are by lower-case name.
	Headers map[string]string
	Body    []byte
}

// Get fetches from an origin in the plugin's allow.http. The host stores a result for as long as
// the replies that it was made from are fresh.
func Get(address string, headers map[string]string) (Response, error) {
	target, err := url.Parse(address)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" {
		return Response{}, errors.New("the URL is malformed, or starts with neither http:// nor https://")
	}
	response, err := exchange(target, headers)
	if err != nil {
		// The rest of the URL may hold a secret.
		return Response{}, fmt.Errorf("GET %s: %w", target.Host, err)
	}
	return response, nil
}

const readSize = 1 << 16

func exchange(target *url.URL, headers map[string]string) (Response, error) {
	request, err := outgoing(target, headers)
	if err != nil {
		return Response{}, err
	}
	sent := handler.Handle(request, types.None[*http.RequestOptions]())
	if sent.IsErr() {
		return Response{}, explain(sent.Err())
	}
	pending := sent.Ok()
	defer pending.Drop()
	ready := pending.Subscribe()
	ready.Block()
	ready.Drop()
	answered := pending.Get().Some().Ok()
	if answered.IsErr() {
		return Response{}, explain(answered.Err())
	}
	return receive(answered.Ok())
}

func outgoing(target *url.URL, headers map[string]string) (*http.OutgoingRequest, error) {
	var entries []types.Tuple2[string, []byte]
	for name, value := range headers {
		entries = append(entries, types.Tuple2[string, []byte]{F0: name, F1: []byte(value)})
	}
	fields := http.FieldsFromList(entries)
	if fields.IsErr() {
		return nil, errors.New("a header is malformed or forbidden")
	}
	scheme := http.MakeSchemeHttps()
	if target.Scheme == "http" {
		scheme = http.MakeSchemeHttp()
	}
	request := http.MakeOutgoingRequest(fields.Ok())
	if request.SetScheme(types.Some(scheme)).IsErr() ||
		request.SetAuthority(types.Some(target.Host)).IsErr() ||
		request.SetPathWithQuery(types.Some(target.RequestURI())).IsErr() {
		request.Drop()
		return nil, errors.New("the URL is malformed")
	}
	return request, nil
}

func receive(incoming *http.IncomingResponse) (Response, error) {
	defer incoming.Drop()
	response := Response{Status: int(incoming.Status()), Headers: map[string]string{}}
	fields := incoming.Headers()
	defer fields.Drop()
	for _, entry := range fields.Entries() {
		value := string(entry.F1)
		if earlier, isRepeated := response.Headers[entry.F0]; isRepeated {
			value = earlier + ", " + value
		}
		response.Headers[entry.F0] = value
	}

	body := incoming.Consume().Ok()
	defer body.Drop()
	stream := body.Stream().Ok()
	defer stream.Drop()
	for {
		switch chunk := stream.BlockingRead(readSize); {
		case !chunk.IsErr():
			response.Body = append(response.Body, chunk.Ok()...)
		case chunk.Err().Tag() == streams.StreamError_Closed:
			return response, nil
		default:
			cause := chunk.Err().LastOperationFailed()
			defer cause.Drop()
			return Response{}, errors.New(cause.ToDebugString())
		}
	}
}

func explain(code http.ErrorCode) error {
	switch tag := code.Tag(); {
	case tag == http.ErrorCode_HttpRequestDenied:
		return errors.New("the plugin's allow.http does not grant this request")
	case tag == http.ErrorCode_InternalError:
		return errors.New(cmp.Or(code.InternalError().Some(), "internal error"))
	case tag <= http.ErrorCode_DestinationIpUnroutable:
		return errors.New("the host is unknown or unreachable")
	case tag <= http.ErrorCode_ConnectionLimitReached:
		return errors.New("the connection was refused, broke off or timed out")
	case tag <= http.ErrorCode_TlsAlertReceived:
		return errors.New("the TLS handshake failed")
	default:
		return fmt.Errorf("HTTP failed with case %d of wasi:http's error-code", tag)
	}
}
