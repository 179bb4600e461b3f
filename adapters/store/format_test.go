package store_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"unstuck/adapters/store"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
)

// fill sets every field to a value that no other has.
func fill(v reflect.Value, count *int) {
	*count++
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), count)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), count)
	case reflect.String:
		v.SetString(string(rune('A' + *count)))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Uint8:
		v.SetUint('1')
	default:
		v.SetInt(int64(*count))
	}
}

func TestEveryFieldOfAnOrdersProgressAndHistoryIsStored(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		saved := create(t, s, "a", func(o *reconcile.Order) {
			count := 0
			fill(reflect.ValueOf(&o.Progress).Elem(), &count)
			fill(reflect.ValueOf(&o.History).Elem(), &count)
		})
		loaded, err := s.Order(t.Context(), "a")
		require.NoError(t, err)
		require.Equal(t, saved, loaded)
	})
}
