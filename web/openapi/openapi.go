// Package openapi serves the description of the API. The tests of cmd/unstuck hold it to the
// routes and their replies.
package openapi

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/labstack/echo/v4"
	"go.yaml.in/yaml/v3"

	"unstuck/web/guard"
)

//go:embed openapi.yaml
var document []byte

var asJSON = sync.OnceValues(func() ([]byte, error) {
	var tree any
	if err := yaml.Unmarshal(document, &tree); err != nil {
		return nil, err
	}
	return json.Marshal(tree)
})

// Mount adds /openapi.yaml and /openapi.json. They are the same everywhere, and so public.
func Mount(routes *guard.Routes) {
	routes.Public().GET("/openapi.yaml", func(c echo.Context) error { return c.Blob(http.StatusOK, "application/yaml", document) })
	routes.Public().GET("/openapi.json", func(c echo.Context) error {
		text, err := asJSON()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, text)
	})
}
