package redact

import (
	"encoding/json"
	"reflect"
)

// Fields returns a copy of a value in which every text is masked, at any depth. A struct's
// field is left as it is only if it has the tag redact:"keep", so a new field is safe by default.
func Fields[T any](r *Redactor, value T) T {
	r.maskValue(reflect.ValueOf(&value).Elem())
	return value
}

// maskValue copies whatever the value refers to before it masks it.
func (r *Redactor) maskValue(value reflect.Value) {
	if value.IsZero() {
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(r.String(value.String()))
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanSet() && !field.IsZero() && value.Type().Field(i).Tag.Get("redact") != "keep" {
				r.maskValue(field)
			}
		}
	case reflect.Pointer:
		value.Set(r.maskedCopy(value.Elem()).Addr())
	case reflect.Interface:
		value.Set(r.maskedCopy(value.Elem()))
	case reflect.Slice:
		r.maskSlice(value)
	case reflect.Array:
		for i := range value.Len() {
			r.maskValue(value.Index(i))
		}
	case reflect.Map:
		copied := reflect.MakeMap(value.Type())
		for key, item := range value.Seq2() {
			copied.SetMapIndex(r.maskedCopy(key), r.maskedCopy(item))
		}
		value.Set(copied)
	}
}

func (r *Redactor) maskSlice(value reflect.Value) {
	switch {
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes(r.JSON(value.Bytes()))
	case value.Type().Elem().Kind() == reflect.Uint8:
		value.SetBytes(r.Bytes(value.Bytes()))
	default:
		copied := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		for i := range value.Len() {
			copied.Index(i).Set(value.Index(i))
			r.maskValue(copied.Index(i))
		}
		value.Set(copied)
	}
}

func (r *Redactor) maskedCopy(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	r.maskValue(copied)
	return copied
}
