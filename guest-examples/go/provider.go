// Serves the exported API of each Go package in the folder granted as /src, without the bodies of
// its functions: all that an agent needs to call a package, in a fraction of its size.
package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"

	"purvey"
)

var source = os.DirFS("/src")

func init() {
	purvey.Serve(purvey.Route{
		URI: "goapi:///{+package}", Name: "package", MIMEType: "text/x-go",
		Description: "The exported declarations of a Go package, with their comments.",
		List:        packages,
		Read:        func(request purvey.Request) (any, error) { return api(request.Text("package")) },
	}, purvey.Route{
		URI: "goapi:///", Name: "root", MIMEType: "text/x-go",
		Description: "The exported declarations of the package at the top of the module.",
		Read:        func(purvey.Request) (any, error) { return api(".") },
	})
}

func packages() (found []purvey.Resource, err error) {
	listed := map[string]bool{".": true}
	err = fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if file != "." && entry.IsDir() && isIgnored(entry.Name()) {
			return fs.SkipDir
		}
		if folder := path.Dir(file); isSource(entry) && !listed[folder] {
			listed[folder] = true
			address := url.URL{Scheme: "goapi", Path: "/" + folder}
			found = append(found, purvey.Resource{URI: address.String(), Name: folder})
		}
		return nil
	})
	return found, err
}

func api(folder string) (any, error) {
	if !fs.ValidPath(folder) {
		return nil, purvey.Invalid("%q is not a package's folder", folder)
	}
	entries, err := fs.ReadDir(source, folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var declarations []string
	for _, entry := range entries {
		if !isSource(entry) {
			continue
		}
		found, err := exported(path.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		declarations = append(declarations, found...)
	}
	if folder != "." && declarations == nil {
		return nil, nil
	}
	return strings.Join(declarations, "\n\n"), nil
}

// exported cuts a file's package clause and exported declarations out of its text.
func exported(name string) ([]string, error) {
	text, err := fs.ReadFile(source, name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	cut := func(comment *ast.CommentGroup, start, end token.Pos) string {
		if comment != nil {
			start = comment.Pos()
		}
		return string(text[start-file.FileStart : end-file.FileStart])
	}
	found := []string{cut(file.Doc, file.Package, file.Name.End())}
	ast.FileExports(file)
	for _, declaration := range file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			found = append(found, cut(declaration.Doc, declaration.Pos(), declaration.Type.End()))
		case *ast.GenDecl:
			found = append(found, cut(declaration.Doc, declaration.Pos(), declaration.End()))
		}
	}
	return found, nil
}

func isSource(entry fs.DirEntry) bool {
	name := entry.Name()
	return entry.Type().IsRegular() && !isIgnored(name) && path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
}

// isIgnored follows the go command.
func isIgnored(name string) bool {
	return name[0] == '.' || name[0] == '_' || name == "testdata" || name == "vendor"
}

func main() {}
