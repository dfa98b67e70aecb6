<?xml version="1.0" encoding="utf-8"?>
<testsuites>
<testsuite name="Vandermonde singularities: the values that the paper leaves open" tests="0" failures="0" errors="0" skipped="0">
</testsuite>
</testsuites>
