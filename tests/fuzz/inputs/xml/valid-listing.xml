<?xml version="1.0"?><ListBucketResult xmlns="x"><!-- a --><IsTruncated>true</IsTruncated><Contents><Key>a&amp;&#x62;</Key><ETag><![CDATA["1"]]></ETag></Contents></ListBucketResult>
