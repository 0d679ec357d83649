<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.cistern</groupId>
    <artifactId>cistern-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>examples</artifactId>
  <description>Every snippet in the docs, compiled and run</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-core</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-jdbc</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-http</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-junit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>cistern-micrometer</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.cistern</groupId>
      <artifactId>testbed</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.h2database</groupId>
      <artifactId>h2</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.postgresql</groupId>
      <artifactId>postgresql</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.zaxxer</groupId>
      <artifactId>HikariCP</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-jdbc</artifactId>
      <version>4.2.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
