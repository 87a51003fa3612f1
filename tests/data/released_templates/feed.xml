<?xml version="1.0" encoding="utf-8"?>
{% set base = site.address.rstrip("/") ~ "/" if site.address else "" %}
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>{{ election.name }}{{ " (fictional)" if election.fictional }}</title>
  <id>urn:forecast:{{ election.identity | urlencode }}</id>
  <link rel="self" href="{{ base }}feed.xml"/>
  <link href="{{ base }}index.html"/>
  <author><name>{{ site.publisher or election.name }}</name></author>
  <updated>{{ (entries | map(attribute="version.released") | max).isoformat(timespec="seconds") }}</updated>
  {% for entry in entries %}
  <entry>
    <title>{{ entry.version.day | long_date }}{{ " (corrected)" if entry.corrected }}: {{ entry.recap.headline }}</title>
    <id>urn:forecast:{{ entry.id }}</id>
    <link href="{{ base }}{{ entry.folder }}index.html"/>
    <updated>{{ entry.version.released.isoformat(timespec="seconds") }}</updated>
    <summary>{{ entry.recap.summary }}{{ " Quick approximation." if entry.recap.quick }}</summary>
  </entry>
  {% endfor %}
</feed>
