package reconcile

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// A Currency is an upper-case ISO 4217 code.
type Currency string

// Digits returns the number of decimals in the ISO 4217 minor unit, and whether c is a known code.
func (c Currency) Digits() (digits int, known bool) {
	n, known := currency.GetDigits(string(c))
	return int(n), known && c != ""
}

// Money is an amount in its currency's ISO 4217 minor unit.
type Money struct {
	Amount   int64    `json:"amount"`
	Currency Currency `json:"currency"`
}

// Decimal writes the amount in major units, such as "19.99".
func (m Money) Decimal() string {
	digits, _ := m.Currency.Digits()
	text, negative := strings.CutPrefix(strconv.FormatInt(m.Amount, 10), "-")
	if digits > 0 {
		text = strings.Repeat("0", max(digits+1-len(text), 0)) + text
		text = text[:len(text)-digits] + "." + text[len(text)-digits:]
	}
	if negative {
		return "-" + text
	}
	return text
}

func (m Money) String() string { return m.Decimal() + " " + string(m.Currency) }

// AddMoney adds to the sum of money's currency, among sums that are sorted by currency.
func AddMoney(sums []Money, money Money) []Money {
	at, found := slices.BinarySearchFunc(sums, money, func(a, b Money) int { return cmp.Compare(a.Currency, b.Currency) })
	if !found {
		return slices.Insert(sums, at, money)
	}
	// An absurd sum must still look absurd, and never wrap around to a small one.
	sums[at].Amount += min(money.Amount, math.MaxInt64-max(sums[at].Amount, 0))
	return sums
}
