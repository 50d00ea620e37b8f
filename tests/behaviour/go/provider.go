// The behaviour suite's provider. Its counterparts in the other languages serve the same.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"purvey"
	"purvey/completion"
	"purvey/ranges"
)

var settings = purvey.Configuration(struct{ Upstream string }{})

func init() {
	purvey.Serve([]purvey.Route{
		{URI: "suite://text", Name: "text", Description: "Some text.", MIMEType: "text/plain", Read: constant("plain é✓")},
		{URI: "suite://blob", MIMEType: "image/png", Read: constant([]byte{0, 159, 146, 150})},
		{URI: "suite://json", Read: constant(map[string]any{"list": []any{1, true, nil}})},
		{URI: "suite://many", Read: constant([]purvey.Content{
			{Body: "one", MIMEType: "text/markdown"},
			{Body: "two", URI: "suite://text"},
			{Body: "three", URI: "suite://unrouted"},
		})},
		{URI: "suite://successors/{number}", Name: "successor", Description: "The next integer.", Read: successor, List: listed,
			Tool: purvey.Tool{Parameters: []purvey.Parameter{{Name: "number", Type: purvey.Integer, Description: "Any."}}}},
		{URI: "suite://echo/{word}{?suffix}", Read: echo},
		{URI: "suite://joined{/parts*}", Name: "joined", Read: joined, Tool: purvey.Tool{}},
		{URI: "suite://sizes{?size}", Name: "sized", Read: sized, Tool: purvey.Tool{
			Roles:      []string{"staff"},
			Parameters: []purvey.Parameter{{Name: "size", Required: true, Choices: []string{"S", "L"}}},
		}},
		{URI: "suite://errors/{kind}", Read: erring},
		{URI: "suite://staff", Access: isStaff, Read: constant("staff only")},
		{URI: "suite://owners/{owner}", Access: isOwner, Read: owned},
		{URI: "suite://random/kept", Read: random},
		{URI: "suite://random/fresh", Read: fresh},
		{URI: "suite://random/tagged", Cache: &purvey.Cache{Tags: []string{"dice"}}, Read: random},
		{URI: "suite://random/mine", Read: mine},
		{URI: "suite://files/{name}", Read: file},
		{URI: "suite://upstream/{path}", Read: upstream},
		{URI: "suite://rows/{number}", Read: row},
		{URI: "suite://digits/{size}", Name: "digits", MIMEType: "text/plain", Read: digits},
	}...)
	ranges.Serve("digits", digitsPart)
	completion.Serve("successor", "number", func(prefix string, _ map[string]string) ([]string, error) {
		return slices.DeleteFunc([]string{"10", "11", "20"}, func(n string) bool { return !strings.HasPrefix(n, prefix) }), nil
	})
}

func constant(value any) func(purvey.Request) (any, error) {
	return func(purvey.Request) (any, error) { return value, nil }
}

func successor(request purvey.Request) (any, error) {
	number, err := request.Int("number")
	return fmt.Sprint(number + 1), err
}

func listed() ([]purvey.Resource, error) {
	return []purvey.Resource{
		{URI: "suite://successors/1", Name: "after 1"},
		{URI: "suite://successors/2", Name: "after 2"},
	}, nil
}

func echo(request purvey.Request) (any, error) {
	return fmt.Sprintf("%s %s %s", request.URI, request.Text("word"), cmp.Or(request.Text("suffix"), "none")), nil
}

func joined(request purvey.Request) (any, error) {
	return strings.Join(request.Texts("parts"), "+"), nil
}

func sized(request purvey.Request) (any, error) { return request.URI, nil }

func erring(request purvey.Request) (any, error) {
	switch request.Text("kind") {
	case "invalid":
		return nil, purvey.Invalid("ask nicely")
	case "failed":
		panic("out of cheese")
	}
	return nil, nil
}

func isStaff(purvey.Request) bool { return purvey.HasRole("staff") }

// Garbage from earlier calls makes a warm instance collect, sooner or later while the host writes to it.
var garbage []byte

func isOwner(request purvey.Request) bool {
	garbage = make([]byte, 1<<20)
	id, known := purvey.AccountID()
	return known && id == request.Text("owner")
}

func owned(request purvey.Request) (any, error) {
	team, _ := purvey.Claim("team")
	return fmt.Sprintf("%s %t %s", request.Text("owner"), purvey.HasScope("read"), team), nil
}

func random(purvey.Request) (any, error) { return fmt.Sprint(rand.Uint64()), nil }

func fresh(purvey.Request) (any, error) {
	return purvey.Result{Value: fmt.Sprint(rand.Uint64()), Cache: purvey.Cache{Never: true}}, nil
}

func mine(purvey.Request) (any, error) {
	id, _ := purvey.AccountID()
	return fmt.Sprintf("%s %d", cmp.Or(id, "anonymous"), rand.Uint64()), nil
}

func file(request purvey.Request) (any, error) {
	bytes, err := os.ReadFile("/data/" + request.Text("name"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return string(bytes), err
}

func upstream(request purvey.Request) (any, error) {
	address := settings().Upstream + "/" + request.Text("path") + "?q=1"
	response, err := purvey.Get(address, map[string]string{"x-asked": "yes"})
	return fmt.Sprintf("%d %s %s", response.Status, response.Headers["x-answered"], response.Body), err
}

func row(request purvey.Request) (any, error) {
	number, err := request.Int("number")
	if err != nil {
		return nil, err
	}
	rows, err := purvey.Query("main", "SELECT $1 - 10 AS less, $2 || name AS name FROM pets", number, "é")
	if err != nil {
		return nil, err
	}
	return fmt.Sprintf("%d %s", rows[0]["less"], rows[0]["name"]), nil
}

func digits(request purvey.Request) (any, error) {
	return nil, purvey.Invalid("%s bytes are too many to send whole", request.Text("size"))
}

func digitsPart(request purvey.Request, offset int64, length int) (*ranges.Range, error) {
	size, err := request.Int("size")
	part := ranges.Range{Size: size}
	for at := offset; at < size && len(part.Bytes) < length; at++ {
		part.Bytes = append(part.Bytes, "012345678\n"[at%10])
	}
	return &part, err
}

func main() {}
