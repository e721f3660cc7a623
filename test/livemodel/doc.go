// Package livemodel gives a real model ten short tasks and one prompt injection. The test is optional:
// it runs only when CORRAL_TEST_MODEL_URL names a server, as CONTRIBUTING.md describes.
package livemodel
