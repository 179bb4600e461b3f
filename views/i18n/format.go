package i18n

import (
	"context"
	"time"

	"github.com/bojanz/currency"

	"unstuck/reconcile"
)

const day = 24 * time.Hour

// Number writes n with its digits grouped.
func Number[N ~int | ~int64](ctx context.Context, n N) string {
	return printers[From(ctx).Language].Sprintf("%d", int64(n))
}

// Money writes an amount with its currency's sign, such as "¥4,980" or "$19.99".
func Money(ctx context.Context, m reconcile.Money) string {
	amount, err := currency.NewAmount(m.Decimal(), string(m.Currency))
	if err != nil {
		return m.String()
	}
	return currency.NewFormatter(currency.NewLocale(string(From(ctx).Language))).Format(amount)
}

// Duration writes d in its largest fitting unit, rounded down: "40 s", "3 h".
func Duration(ctx context.Context, d time.Duration) string {
	switch d = d.Abs(); {
	case d > 0 && d < time.Second:
		return T(ctx, "time.milliseconds", d.Milliseconds())
	case d < time.Minute:
		return T(ctx, "time.seconds", int64(d/time.Second))
	case d < time.Hour:
		return T(ctx, "time.minutes", int64(d/time.Minute))
	case d < 2*day:
		return T(ctx, "time.hours", int64(d/time.Hour))
	default:
		return T(ctx, "time.days", int64(d/day))
	}
}

// Relative writes a moment as "4 s ago" or "in 20 min".
func Relative(ctx context.Context, at reconcile.Instant) string {
	switch ahead := at.Time().Sub(From(ctx).Now); {
	case ahead.Abs() < time.Second:
		return T(ctx, "time.now")
	case ahead > 0:
		return T(ctx, "time.ahead", Duration(ctx, ahead))
	default:
		return T(ctx, "time.ago", Duration(ctx, ahead))
	}
}

// Local returns a moment in the reader's zone.
func Local(ctx context.Context, at reconcile.Instant) time.Time { return at.Time().In(From(ctx).Zone) }

// Exact writes a moment in full, with its zone.
func Exact(ctx context.Context, at reconcile.Instant) string {
	return Local(ctx, at).Format(T(ctx, "time.layout.exact"))
}

// Date writes a moment's day, such as "Jan 2", with its year unless that is this one.
func Date(ctx context.Context, at reconcile.Instant) string {
	reader, local := From(ctx), Local(ctx, at)
	if local.Year() != reader.Now.In(reader.Zone).Year() {
		return local.Format(T(ctx, "time.layout.date_with_year"))
	}
	return local.Format(T(ctx, "time.layout.date"))
}

// Clock writes a moment as "02:53", with its day unless that is today.
func Clock(ctx context.Context, at reconcile.Instant) string {
	reader, local := From(ctx), Local(ctx, at)
	if local.Format(time.DateOnly) == reader.Now.In(reader.Zone).Format(time.DateOnly) {
		return local.Format("15:04")
	}
	return Date(ctx, at) + local.Format(" 15:04")
}
