// Package console serves the operators' pages, and gives other packages the frame for theirs.
//
// A page's handler reads its data, and calls [Console.Render] with a [views.Page]. It translates
// with [Context], tells how a form went with [Redirect], and returns its errors: the guard has
// them shown as pages.
package console

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/static"
	"unstuck/views"
	"unstuck/web/guard"
)

// Config is what a [Console] is made of.
type Config struct {
	// SweepEvery is the period of the sweep, by which data is judged stale.
	SweepEvery time.Duration
	// Banner, if set, is shown above every page. Give its element the class "banner".
	Banner templ.Component
	// Log defaults to slog's own.
	Log *slog.Logger
}

// A Console renders pages.
type Console struct{ config Config }

// New makes a console.
func New(config Config) *Console {
	if config.Log == nil {
		config.Log = slog.Default()
	}
	return &Console{config}
}

// MountFrame adds what any page needs: static files, preferences, the frame's live figures and
// the error pages.
func (con *Console) MountFrame(routes *guard.Routes) {
	routes.SetErrorPage(con.showProblem)
	routes.Public().GET(static.Prefix+"*", echo.WrapHandler(http.HandlerFunc(static.Serve)))
	routes.Public().POST("/preferences", savePreferences)
	routes.Console(reconcile.Viewer).GET("/vitals", func(c echo.Context) error {
		return con.Render(c, http.StatusOK, views.Page{Body: templ.NopComponent})
	})
}

// Render sends a page in the frame, or bare to someone who is not signed in.
func (con *Console) Render(c echo.Context, status int, page views.Page) error {
	actor := guard.Actor(c)
	if actor.Name == "" {
		return con.RenderBare(c, status, page)
	}
	frame := con.frame(c)
	frame.Actor, frame.Vitals = actor, con.vitals(c.Request().Context())
	return send(c, status, views.Framed(frame, page))
}

// RenderBare sends a page without the rail and the top bar.
func (con *Console) RenderBare(c echo.Context, status int, page views.Page) error {
	return send(c, status, views.Bare(con.frame(c), page))
}

func (con *Console) frame(c echo.Context) views.Frame {
	return views.Frame{Here: here(c), ChosenZone: cookie(c, zoneCookie), Flash: takeFlash(c), Banner: con.config.Banner}
}

func (con *Console) vitals(context.Context) views.Vitals { return views.Vitals{} }

// send renders into a buffer, so that a failure sends no half page.
func send(c echo.Context, status int, page templ.Component) error {
	var html bytes.Buffer
	if err := page.Render(Context(c), &html); err != nil {
		return err
	}
	return c.HTMLBlob(status, html.Bytes())
}

// here is an address that shows this page again. A form's reply has none of its own.
func here(c echo.Context) string {
	if c.Request().Method != http.MethodGet {
		return "/"
	}
	return guard.LocalPath(c.Request().URL.RequestURI())
}
