got=$(sh "$(dirname "$0")/slug.sh" 'High Water')
if [ "$got" != high-water ]; then
	echo "FAIL: got $got, want high-water"
	exit 1
fi
echo PASS
