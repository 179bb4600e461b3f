package console

import (
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
	"unstuck/views/pages"
	"unstuck/web/guard"
)

// notifiedOrders is how many orders a table of notifications covers. Each has about three.
const notifiedOrders = PageSize / 3

func (con *Console) notifications(c echo.Context) error {
	ctx := Context(c)
	owed, err := con.config.Store.Orders(ctx, reconcile.Filter{Undelivered: true}, After(c), notifiedOrders)
	if err != nil {
		return err
	}
	view := pages.Notifications{
		Failing: where(notificationsOf(owed.Rows), pages.Notification.Failing),
		Paging:  Paging(c, owed.Next), Role: guard.Actor(c).Role, Key: rand.Text(),
	}
	if After(c) == "" {
		newest, err := con.config.Store.Orders(ctx, reconcile.Filter{}, "", notifiedOrders)
		if err != nil {
			return err
		}
		view.Recent = slices.DeleteFunc(notificationsOf(newest.Rows), pages.Notification.Failing)
	}
	return con.Render(c, http.StatusOK, views.Page{Title: i18n.T(ctx, "nav.notifications"), Section: views.Notifications, Body: view.Body()})
}

func notificationsOf(orders []*reconcile.Order) (all []pages.Notification) {
	for _, o := range orders {
		for _, event := range slices.Backward(o.Events) {
			for _, delivery := range event.Deliveries {
				all = append(all, pages.Notification{Order: o, Event: event, Delivery: delivery})
			}
		}
	}
	return all
}
