package console

import (
	"crypto/rand"
	"net/http"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
	"unstuck/views/pages"
	"unstuck/web/guard"
)

// notifiedOrders is how many orders a table of notifications covers. Each has about three.
const notifiedOrders = PageSize / 3

func (con *Console) notifications(c echo.Context) (err error) {
	view := pages.Notifications{Redelivery: pages.Redelivery{Role: guard.Actor(c).Role, Key: rand.Text(), Back: here(c)}}
	if view.Failing, err = con.notificationList(c, "failing", true); err != nil {
		return err
	}
	if view.Others, err = con.notificationList(c, "others", false); err != nil {
		return err
	}
	return con.Render(c, http.StatusOK, views.Page{Title: i18n.T(Context(c), "nav.notifications"), Section: views.Notifications, Body: view.Body()})
}

// notificationList reads one of the page's two lists. While the other is paged through, it returns nil.
func (con *Console) notificationList(c echo.Context, name string, failing bool) (*pages.NotificationList, error) {
	if !ShowsList(c, name) {
		return nil, nil
	}
	orders, err := con.config.Store.Orders(c.Request().Context(), reconcile.Filter{Undelivered: failing}, After(c), notifiedOrders)
	return &pages.NotificationList{
		Rows:   where(pages.NotificationsOf(orders.Rows...), func(n pages.Notification) bool { return n.Failing() == failing }),
		Paging: ListPaging(c, name, orders.Next),
	}, err
}
