// Package demoswitch serves the switches of the demo's banner. Only the demo mounts it.
package demoswitch

import (
	"context"
	"io"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"unstuck/adapters/demo"
	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/demoview"
	"unstuck/views/i18n"
	"unstuck/web/console"
	"unstuck/web/guard"
)

// Banner shows the switches as they stand when a page is made.
func Banner(world *demo.World) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		return demoview.Banner(demoview.Faults(world.Faults())).Render(ctx, w)
	})
}

// Mount adds the routes that the banner posts to.
func Mount(routes *guard.Routes, world *demo.World) {
	operators := routes.Console(reconcile.Operator)
	operators.POST(demoview.PaymentsDownPath, flip(world.TakePaymentsDown, "demo.payments_down_done"))
	operators.POST(demoview.LoseRepliesPath, flip(world.LoseReplies, "demo.lose_replies_done"))
	operators.POST(demoview.LapseHoldsPath, flip(world.LapseHolds, "demo.lapse_holds_done"))
	operators.POST(demoview.RecoverPath, flip(world.Recover, "demo.recover_done"))
}

func flip(change func(), doneKey string) echo.HandlerFunc {
	return func(c echo.Context) error {
		change()
		back := "/"
		if page, err := url.Parse(c.Request().Referer()); err == nil {
			back = guard.LocalPath(page.RequestURI())
		}
		return console.Redirect(c, back, views.Progress, i18n.T(console.Context(c), doneKey))
	}
}
